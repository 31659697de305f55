"""The report's plots as matplotlib figures. Nothing here touches pyplot or its global state."""
