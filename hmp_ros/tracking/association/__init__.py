"""Which detection continues which tracklet."""
