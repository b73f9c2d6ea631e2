"""The entry of a replica's Python process. Running it puts `troupe` on the module path."""

import sys

if __name__ == "__main__":
    # Checked before any import, since an older Python cannot parse the rest.
    if sys.hexversion < 0x030A0000:
        sys.exit("Troupe needs Python 3.10 or later, not " + sys.version.split()[0] + ".")

    from troupe._worker.main import main

    main()
