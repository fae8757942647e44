from mien.cli import main

raise SystemExit(main())
