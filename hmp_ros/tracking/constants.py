"""Hand-set numbers that several parts share. The few others stand, with their reasons, in the file that uses them."""

SURE = 0.9  # from this probability a decision may write memory and teach the scene; below it, a tracklet is cut
NEGLIGIBLE = 0.01  # a probability that is not worth an embedding or a candidate's place
MOMENT_S = 0.2  # crops closer in time are nearly one picture, and a gap this short hides nothing
DRAFT_S = 1.0  # a stride or two: long enough to average a look and to judge a course
REAL_ENOUGH = 0.4  # to show a box: a missed object costs a planner a little more than a false one
REDO_GROWTH = 1.1  # what was worked out from some samples is worked out again when they have grown by a tenth
SAME_BOX = 0.6  # boxes that overlap more are rarely two objects
SCENE_WINDOW = 1000  # samples over which the scene is learned: steady, yet it follows the light within minutes
