from logitkit.cli import run

run()
