"""Works out what to build, and in which order."""
