"""What several commands use: groups of options, and the way to a public function and to the terminal."""
