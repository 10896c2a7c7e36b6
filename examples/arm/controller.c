/* Speed and separation monitoring with hysteresis: once stopped, wait until everyone is well clear.
 *
 * clang --target=wasm32 -O2 -ffreestanding -nostdlib -Wl,--no-entry,-z,stack-size=8192,--strip-all \
 *     -o controller.wasm controller.c */
#include "controller.h"

enum { STOP, RESUME };     /* the arguments, in millimetres */
enum { RUNNING, WAITING }; /* the memory */

void upheld_step(void) {
    const struct input *in = &exchange.input;
    int32_t needed = in->arguments[in->memory == WAITING ? RESUME : STOP];
    for (int i = 0; i < in->obstacle_count; i++) {
        if (in->obstacles[i].seen && in->obstacles[i].separation <= needed) {
            exchange.command.memory = WAITING;
            return;
        }
    }
    exchange.command.drive[0] = 100;
    exchange.command.memory = RUNNING;
}
