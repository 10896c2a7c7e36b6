/* What a WebAssembly controller exchanges with `upheld arm`. Include this once, and define upheld_step.
 *
 * Every call starts from a fresh copy of the module, so globals do not last: keep state in `memory`.
 * A planar arm's lengths are in the scenario's unit and its angles in half degrees.
 * A URDF arm's are in millimetres and milliradians. */
#include <stdint.h>

struct sighting {
    int32_t seen;       /* 0 or 1; the rest is zero if the obstacle is unseen */
    int32_t x, y;       /* the centre of the cell that a sensor reported */
    int32_t separation; /* from the arm to the obstacle's shape there, on the floor */
};

struct input {
    int32_t arguments[16]; /* from the scenario */
    int32_t joint_count, obstacle_count;
    int32_t speed;  /* on a path, the percentage of full speed */
    int32_t memory; /* as the last call left it; 0 at first */
    int32_t tip[3];
    int32_t joints[12];
    struct sighting obstacles[8];
};

struct command {
    /* For a planar arm, each joint's acceleration in degrees per tick squared, for a whole move.
     * On a path, the first is the wanted speed in percent. */
    int32_t drive[12];
    int32_t memory;
};

static struct {
    struct input input;
    struct command command; /* all zero on entry */
} exchange;

__attribute__((export_name("upheld_exchange_v1"))) void *upheld_exchange_v1(void) { return &exchange; }

__attribute__((export_name("upheld_step"))) void upheld_step(void);
