"""The loan book of a neighbourhood tool library."""
