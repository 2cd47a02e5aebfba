"""The hosts of the HMP paper, and TCEI. None of them runs by default."""
