import sys

from deice.cli.main import main

sys.exit(main())
