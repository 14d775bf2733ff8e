"""The sensors that a pin map can name, and the signals that each offers."""

from typing import Annotated, Literal, NamedTuple

from pydantic import BeforeValidator, Field

from hwgen.core.names import NAME
from hwgen.core.record import Record

Pin = Annotated[
    str,
    BeforeValidator(lambda pin: str(pin) if type(pin) is int else pin),
    Field(pattern=r"^([A-Za-z]+_\d+:[A-Za-z0-9+-]{1,8}|[A-Za-z]{0,2}\d{1,3})$"),
]
"""A package pin such as `B11`, or a connector's such as `pmod_0:3`."""
Name = Annotated[str, Field(pattern=NAME)]
Byte = Annotated[int, Field(ge=0, le=255)]
Pairs = Annotated[tuple[tuple[Byte, Byte], ...], Field(max_length=64)]
Seconds = Annotated[float, Field(ge=0, le=60)]


class Reading(NamedTuple):
    """The format of a signal's raw counts, and one count in the signal's own unit."""

    width: int
    signed: bool
    unit: float = 1.0

    @property
    def lowest(self) -> int:
        return -(1 << self.width - 1) if self.signed else 0

    @property
    def highest(self) -> int:
        return self.lowest + (1 << self.width) - 1


class Digital(Record):
    type: Literal["digital"]
    pin: Pin


class Encoder(Record):
    type: Literal["encoder"]
    a: Pin
    b: Pin
    motor: Name | None = None
    """The output that turns it. With none named, any motor should."""
    stall: Seconds = 0.5
    """It counts as silent after so long without a count under a driven motor. 0 means never."""


class Quantity(Record):
    """A value in consecutive registers. It is `bits` wide, and starts `shift` bits up."""

    address: Byte
    bytes: Annotated[int, Field(ge=1, le=4)] = 2
    order: Literal["big", "little"] = "big"
    signed: bool = True
    shift: Annotated[int, Field(ge=0, le=31)] = 0
    bits: Annotated[int, Field(ge=1, le=32)] | None = None
    unit: Annotated[float, Field(gt=0)] = 1.0

    @property
    def reading(self) -> Reading:
        room = max(8 * self.bytes - self.shift, 1)
        return Reading(min(self.bits or room, room), self.signed, self.unit)


class _Registers(Record):
    registers: Annotated[dict[Name, Quantity], Field(min_length=1, max_length=64)]
    setup: Pairs = ()
    """Registers to write, with their values, at power-up and after every failure."""
    expect: Pairs = ()
    """Registers to read in every period, with the values that a working sensor gives."""
    settle: Seconds = 0.1
    """From the setup to the first reading that is trusted."""


class _I2cPins(Record):
    scl: Pin
    sda: Pin
    frequency: Annotated[float, Field(ge=1e3, le=400e3)] = 400e3


class _SpiPins(Record):
    sck: Pin
    mosi: Pin
    miso: Pin
    cs: Pin
    frequency: Annotated[float, Field(ge=1e4, le=50e6)] = 1e6


class I2c(_I2cPins, _Registers):
    type: Literal["i2c"]
    address: Annotated[int, Field(ge=0x08, le=0x77)]


class Spi(_SpiPins, _Registers):
    type: Literal["spi"]
    mode: Literal[0, 1, 2, 3] = 0
    read_flag: Byte = 0x80
    write_flag: Byte = 0
    """These two are set in a register's address."""
    expect: Annotated[Pairs, Field(min_length=1)]
    """SPI has no acknowledge, so only this tells a sensor from a loose wire."""


class Mcp3008(_SpiPins):
    type: Literal["mcp3008"]
    vref: Annotated[float, Field(gt=0)] = 3.3
    mode: Literal[0, 3] = 0

    @property
    def registers(self) -> dict[str, Quantity]:
        """Each channel's ten bits end the last two of three bytes."""
        return {f"ch{k}": Quantity(address=k, signed=False, bits=10, unit=self.vref / 1024) for k in range(8)}


class Mpu6050(_I2cPins):
    type: Literal["mpu6050"]
    address: Literal[0x68, 0x69] = 0x68
    accel_g: Literal[2, 4, 8, 16] = 2
    gyro_dps: Literal[250, 500, 1000, 2000] = 500
    filter: Annotated[int, Field(ge=0, le=6)] = 2
    """DLPF_CFG. 2 passes about 95 Hz, 3 ms late."""

    def as_registers(self) -> I2c:
        awake = 0x6B, 0x01  # PWR_MGMT_1. A chip that has lost its power comes back asleep, with 0x40 here.
        ranges = (0x1B, (self.gyro_dps // 500).bit_length() << 3), (0x1C, (self.accel_g // 4).bit_length() << 3)
        registers = {
            f"{kind}_{axis}": Quantity(address=first + 2 * k, unit=full_scale / 32768)
            for kind, first, full_scale in (("accel", 0x3B, self.accel_g), ("gyro", 0x43, self.gyro_dps))
            for k, axis in enumerate("xyz")
        }
        wiring = self.model_dump(include={"scl", "sda", "frequency", "address"})
        setup = awake, (0x1A, self.filter), *ranges
        return I2c(type="i2c", **wiring, registers=registers, setup=setup, expect=(awake,))


Device = I2c | Spi | Mcp3008
Sensor = Digital | Encoder | Device
AnySensor = Annotated[Sensor | Mpu6050, Field(discriminator="type")]


def readings(sensor: Sensor, rate: float, period_cycles: int) -> dict[str, Reading]:
    """An encoder's speed is the counts of one period, which cannot outnumber the clock's cycles."""
    if isinstance(sensor, Digital):
        return {"level": Reading(1, False)}
    if isinstance(sensor, Encoder):
        return {"position": Reading(32, True), "speed": Reading(period_cycles.bit_length() + 1, True, rate)}
    return {name: field.reading for name, field in sensor.registers.items()}
