"""Better guidance from what people said: a search that changes the judge, or a rewording that changes the rubric."""
