from pathstrata.cli.main import main

raise SystemExit(main())
