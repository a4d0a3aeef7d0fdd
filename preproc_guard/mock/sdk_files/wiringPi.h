/* A mock of the board's pins and serial ports, as wiringPi and wiringOP name them. Nothing is connected. */
#ifndef PREPROC_GUARD_WIRING_H
#define PREPROC_GUARD_WIRING_H
#include <fcntl.h>
#include <poll.h>
#include <stdint.h>

#define LOW 0
#define HIGH 1
#define INPUT 0
#define OUTPUT 1
#define PWM_OUTPUT 2
#define PUD_OFF 0
#define PUD_DOWN 1
#define PUD_UP 2

static inline int wiringPiSetup(void) { return 0; }
static inline int wiringPiSetupGpio(void) { return 0; }
static inline void pinMode(int pin, int mode) { (void)pin, (void)mode; }
static inline void pullUpDnControl(int pin, int pull) { (void)pin, (void)pull; }
static inline void digitalWrite(int pin, int level) { (void)pin, (void)level; }
static inline int digitalRead(int pin) { return (void)pin, LOW; }
static inline void pwmWrite(int pin, int value) { (void)pin, (void)value; }
static inline int softPwmCreate(int pin, int value, int range) { return (void)pin, (void)value, (void)range, 0; }
static inline void softPwmWrite(int pin, int value) { (void)pin, (void)value; }
/* There is nothing to wait for, but a loop that watches a pin must not spin. */
static inline void delay(unsigned milliseconds) { poll(0, 0, milliseconds > 0); }
static inline void delayMicroseconds(unsigned microseconds) { (void)microseconds; }

static inline int serialOpen(const char *port, int baud) { return (void)port, (void)baud, open("/dev/null", O_RDWR); }
static inline void serialClose(int port) { (void)port; }
static inline void serialFlush(int port) { (void)port; }
static inline void serialPutchar(int port, unsigned char byte) { (void)port, (void)byte; }
static inline void serialPuts(int port, const char *text) { (void)port, (void)text; }
static inline void serialPrintf(int port, const char *format, ...) { (void)port, (void)format; }
static inline int serialDataAvail(int port) { return (void)port, 0; }
static inline int serialGetchar(int port) { return (void)port, -1; }
#endif
