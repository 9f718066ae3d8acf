"""The model and the resources that the flags describe."""

import argparse
from typing import Any

from ..models import AdaptiveModel, ClassicModel, SimilarityModel
from ..options import SearchOptions
from .arguments import RESOURCES, given_options

MODELS = {"adaptive": AdaptiveModel, "classic": ClassicModel, "similarity": SimilarityModel}


def resources(args: argparse.Namespace) -> SearchOptions:
    return SearchOptions(**{name: value for name, value in given_options(args).items() if name in RESOURCES})


def model_for(args: argparse.Namespace, instead: dict[str, Any]) -> Any:
    """The model that the flags describe, but for the options that the input gives `instead`."""
    options = given_options(args) | instead
    if args.method == "classic" and args.noise is True:
        options["noise"] = "halo"
    return MODELS[args.method](**options)
