"""One experiment against another: two stores, or many in a row."""
