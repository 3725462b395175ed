/* The commands that only the program has. */
#pragma once

#include "cli/progress.h"
#include "command/command.h"

int command_trace(int argc, char **argv);
int command_validate(int argc, char **argv);
int command_capture(int argc, char **argv);
int command_doctor(int argc, char **argv);
