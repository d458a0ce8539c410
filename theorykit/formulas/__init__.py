"""The one parser of formulas, their normal form, and their values and ranges over a box.

`parse` reads text into a tree of terms. `lowering` turns the tree into nodes, in the normal form of
`algebra`, and refuses a term that is undefined on the box. `ranges` evaluates and encloses nodes.

Examples
--------
>>> import numpy as np
>>> from theorykit.formulas.lowering import Lowering
>>> from theorykit.formulas.parse import parse
>>> from theorykit.formulas.ranges import Ranges
>>> ranges = Ranges(["d", "n"], box=np.array([[4.0, 256.0], [10.0, 100.0]]))
>>> node = Lowering(ranges)(parse("sqrt(d)/n"))
>>> ranges.at(node, np.array([[4.0, 10.0], [100.0, 20.0]]))
array([0.2, 0.5])
>>> np.round(ranges.bounds(node), 9)
array([0.02, 1.6 ])
"""
