"""Networks with known node effects, which are drawn as covariates and so owe nothing to the code that fits them."""

import numpy as np

import blockfit

FORMULA = 'edges + nodematch("group") + gwesp(0.5, fixed=TRUE)'


def with_effects(sizes, degree, closure, spread, seed, *, heavy=False, between_degree=1.0):
    """A network whose effects have the standard deviation `spread`, and FORMULA's coefficients within blocks."""
    random = np.random.default_rng(seed)
    team = np.repeat(np.arange(len(sizes)), sizes)
    shape = (2, len(team))
    own, other = spread * (random.standard_t(5, shape) * 0.6**0.5 if heavy else random.standard_normal(shape))
    attributes = {"team": team, "group": random.integers(3, size=len(team)), "a": own, "b": 0.6 * own + 0.8 * other}
    share = degree / np.mean(sizes)
    within = [np.log(share / (1 - share)) - 0.2 - spread**2 - closure * (0.3 + 0.12 * degree), 0.5, closure]
    drawn = blockfit.simulate(
        n_nodes=len(team),
        attributes={name: values.tolist() for name, values in attributes.items()},
        blocks="team",
        formula=f'{FORMULA} + nodecov("a") + nodecov("b")',
        coefficients=[*within, 1, 0],
        between_coefficients=[np.log(between_degree / len(team)) - 0.2 - spread**2, 0.5, 0, 1],
        seed=seed,
    )
    return drawn.drawn_network(), np.array(within)
