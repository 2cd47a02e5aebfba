"""Who a tracklet is, for the whole site."""
