"""The steps of the journey, each from a case to a case."""
