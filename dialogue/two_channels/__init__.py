"""From a recording with the caller on one channel and the system on the other, to its turns."""
