"""Fits the tracker's three models on labelled footage, from the states that the tracker itself gets into."""
