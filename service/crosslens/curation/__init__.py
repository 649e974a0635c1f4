"""For people who look after a data set: labels for its images, and doubts about its captions."""
