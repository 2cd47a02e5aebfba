"""The footage that the shipped weights are fitted on: public recordings, generated scenes, and variations of both."""
