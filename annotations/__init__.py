"""People, datasets, items, rubrics, the labelling queue, labels and gold."""
