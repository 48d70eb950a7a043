"""The command. Modules here import the library inside functions, so that --help loads none of it."""
