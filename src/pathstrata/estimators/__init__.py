"""scikit-learn estimators. As there, samples are in rows; the columns of a DataFrame name the genes."""
