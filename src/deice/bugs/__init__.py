"""Known bugs: their database, re-testing them, and keeping their issues on GitHub true."""
