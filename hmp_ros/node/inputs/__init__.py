"""What comes in: images, detections, calibration, depth and TF."""
