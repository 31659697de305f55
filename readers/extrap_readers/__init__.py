"""The built-in readers. Each registers under the entry-point group `extrap_pipeline.readers`."""
