"""Labels that outline leaves and lesions. `formats` says how to add a label format."""
