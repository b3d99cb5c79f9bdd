"""Labels that outline leaves and lesions. To add a format, write its reader and list it in `dataset.READERS`."""
