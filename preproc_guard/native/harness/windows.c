/* OpenCV's windows: nothing is shown, no key is pressed, and a trackbar stays where the program puts it. */
#include <string.h>

#include "harness.h"

static int gives_zero(void) { return 0; }
static void show(const String *name, const InputArray *picture) { (void)name, report_picture("picture", CALLER, picture); }
static double window_property(void) { return 1; } /* It is visible. */

static int wait_key(int milliseconds) {
    enum { NO_KEY = -1, ESCAPE = 27 };
    sleep_microseconds(1000);
    return milliseconds > 0 || has_read_a_camera ? NO_KEY : ESCAPE;
}
static int poll_key(void) { return wait_key(1); }

EXPORT_WITH_STRING("_ZN2cv6imshowE", "RKNS_11_InputArrayE", show);
EXPORT_WITH_STRING("_ZN2cv17getWindowPropertyE", "i", window_property);
EXPORT_AS("_ZN2cv7waitKeyEi", wait_key);
EXPORT_AS("_ZN2cv9waitKeyExEi", wait_key);
EXPORT_AS("_ZN2cv7pollKeyEv", poll_key);
EXPORT_WITH_STRING("_ZN2cv11namedWindowE", "i", gives_zero);
EXPORT_WITH_STRING("_ZN2cv10moveWindowE", "ii", gives_zero);
EXPORT_WITH_STRING("_ZN2cv12resizeWindowE", "ii", gives_zero);
EXPORT_WITH_STRING("_ZN2cv12resizeWindowE", "RKNS_5Size_IiEE", gives_zero);
EXPORT_WITH_STRING("_ZN2cv13destroyWindowE", "", gives_zero);
EXPORT_WITH_STRING("_ZN2cv17setWindowPropertyE", "id", gives_zero);
EXPORT_AS("_ZN2cv14setWindowTitleE" STRING_4 "S7_", gives_zero);
EXPORT_AS("_ZN2cv16setMouseCallbackE" STRING_4 "PFviiiiPvES8_", gives_zero);
EXPORT_AS("_ZN2cv17destroyAllWindowsEv", gives_zero);
EXPORT_AS("_ZN2cv17startWindowThreadEv", gives_zero);

enum { MOST_TRACKBARS = 32 };
typedef void OnChange(int position, void *data);
typedef struct { char *name, *window; int own, *position; OnChange *on_change; void *data; } Trackbar;
static Trackbar trackbars[MOST_TRACKBARS];
static unsigned trackbar_count;

static Trackbar *find_trackbar(const String *name, const String *window) {
    for (Trackbar *bar = trackbars; bar < trackbars + trackbar_count; bar++)
        if (!strcmp(bar->name, name->text) && !strcmp(bar->window, window->text)) return bar;
    return NULL;
}

static int create_trackbar(const String *name, const String *window, int *value, int most, OnChange *on_change, void *data) {
    (void)most;
    Trackbar *bar = find_trackbar(name, window);
    if (!bar && trackbar_count == MOST_TRACKBARS) stop("after too many trackbars");
    if (!bar) bar = &trackbars[trackbar_count++];
    *bar = (Trackbar){strdup(name->text), strdup(window->text), 0, value ? value : &bar->own, on_change, data};
    return 1;
}

static int trackbar_position(const String *name, const String *window) {
    const Trackbar *bar = find_trackbar(name, window);
    return bar ? *bar->position : -1;
}

static void move_trackbar(const String *name, const String *window, int position) {
    const Trackbar *bar = find_trackbar(name, window);
    if (!bar || *bar->position == position) return;
    *bar->position = position;
    if (bar->on_change) bar->on_change(position, bar->data);
}

EXPORT_AS("_ZN2cv14createTrackbarE" STRING_4 "S7_PiiPFviPvES9_", create_trackbar);
EXPORT_AS("_ZN2cv14getTrackbarPosE" STRING_4 "S7_", trackbar_position);
EXPORT_AS("_ZN2cv14setTrackbarPosE" STRING_4 "S7_i", move_trackbar);
EXPORT_AS("_ZN2cv14setTrackbarMinE" STRING_4 "S7_i", gives_zero);
EXPORT_AS("_ZN2cv14setTrackbarMaxE" STRING_4 "S7_i", gives_zero);
EXPORT_AS("_ZN2cv14displayOverlayE" STRING_4 "S7_i", gives_zero);
EXPORT_AS("_ZN2cv16displayStatusBarE" STRING_4 "S7_i", gives_zero);
