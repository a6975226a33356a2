"""Times logitkit beside the fastest peer that is as accurate. Run `make bench`."""
