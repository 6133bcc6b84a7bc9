from fewsound.cli.main import main

raise SystemExit(main())
