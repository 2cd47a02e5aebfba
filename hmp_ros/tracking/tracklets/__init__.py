"""One camera's unbroken runs of boxes."""
