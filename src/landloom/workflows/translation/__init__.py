"""From one legend and resolution to another: by a class table, or by a learnt translator."""
