"""The methods, as in their papers. They use the Array API and `Search`, and know no engine."""
