"""The benchmark's peer: the same 8-bit networks and pendulum in JAX, with jit, vmap and scan."""

import jax
import jax.numpy as jnp
import numpy as np

from hwgen.tasks import pendulum as p

jax.config.update("jax_enable_x64", True)


def observe(angle, spin, position, speed):
    q = angle / (jnp.pi / 2)
    readings = [
        1 - q,
        jnp.where(q >= 2, 3 - q, 0),
        jnp.where(q < 2, q - 1, 0),
        q - 3,
        1 - (position - p.HALF_CART + p.WALL),
        1 - (p.WALL - position - p.HALF_CART),
        -speed / p.TOP_SPEED,
        speed / p.TOP_SPEED,
        -spin / p.TOP_SPIN,
        spin / p.TOP_SPIN,
    ]
    return jnp.floor(p.FULL_SCALE * jnp.clip(jnp.stack(readings), 0, 1))


def advance(angle, spin, position, speed, action):
    lack = p.TOP_SPEED * (action[0] - action[1]) / p.FULL_SCALE - speed
    limit = jnp.where(lack * speed >= 0, p.DRIVE, p.BRAKE)
    push = jnp.clip(lack / p.DT, -limit, limit)

    def alpha(angle, spin):
        torque = 1.5 / p.LENGTH * (p.GRAVITY * jnp.sin(angle) - push * jnp.cos(angle))
        return torque - 0.005 * spin * jnp.abs(spin) - 0.05 * jnp.sign(spin)

    alpha1 = alpha(angle, spin)
    spin2 = spin + p.DT / 2 * alpha1
    alpha2 = alpha(angle + p.DT / 2 * spin, spin2)
    spin3 = spin + p.DT * (2 * alpha2 - alpha1)
    alpha3 = alpha(angle + p.DT * (2 * spin2 - spin), spin3)
    return (
        (angle + p.DT / 6 * (spin + 4 * spin2 + spin3)) % (2 * jnp.pi),
        spin + p.DT / 6 * (alpha1 + 4 * alpha2 + alpha3),
        position + p.DT * (speed + p.DT / 2 * push),
        speed + p.DT * push,
    )


def make_rollout(shape, steps, sum_type):
    """`rollout(population, start)` gives each network's fitness and live steps.

    Weighted sums are exact in both int32 and float32, so the benchmark can take whichever is faster.
    """
    table = shape.activation.table(shape.bits)
    bases = jnp.array(table.bases, np.int32)
    genes, molecules = slice(0, shape.genes), slice(shape.genes, shape.processors)

    def episode(network, start):
        ids = network.identifiers
        near = jnp.abs(ids[None, : shape.sources] - ids[shape.inputs :, None]) <= network.proximities[:, None]
        weights = (network.weights * near[: shape.processors]).astype(sum_type)
        taps, gene_ids = near[shape.processors :, shape.inputs :], ids[shape.inputs : shape.sources]

        def express(part, sensors, state):
            sources = jnp.concatenate([sensors.astype(sum_type), state.astype(sum_type)])
            total = (weights[part] @ sources).astype(np.int32) + network.offsets[part] * shape.top
            position = jnp.clip(total * network.slopes[part], -table.reach, table.reach - 1) + table.reach
            fraction = position & ((1 << table.fraction_bits) - 1)
            return (bases[position >> table.fraction_bits] + fraction) >> table.fraction_bits

        def step(carry, _):
            cart, state, alive, score, count = carry
            sensors = observe(*cart)
            centres = express(molecules, sensors, state)
            active = (jnp.abs(gene_ids[:, None] - centres) > network.output_proximities).all(axis=1)
            state = jnp.where(active, express(genes, sensors, state * active), state)
            heard = taps & active
            action = jnp.where(heard.any(axis=1), state[heard.argmax(axis=1)], 0)
            cart = advance(*cart, action.astype(np.float64))
            safe = alive & (jnp.abs(cart[2]) + p.HALF_CART <= p.WALL) & (jnp.abs(cart[1]) <= p.TOP_SPIN)
            return (cart, state, safe, score + safe * jnp.abs(cart[0] - jnp.pi) / jnp.pi, count + alive), None

        first = tuple(start), jnp.zeros(shape.genes, np.int32), True, 0.0, 0
        (*_, score, count), _ = jax.lax.scan(step, first, length=steps)
        return score / steps, count

    return jax.jit(jax.vmap(episode, in_axes=(0, None)))
