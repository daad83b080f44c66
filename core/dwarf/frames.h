#pragma once

#include "core/elf/binary.h"
#include "core/program/image.h"

namespace typesight {

// Completes the image with frame rules, from .eh_frame and .debug_frame, and with landing pads.
// Entries that are damaged, or describe code that the linker discarded, are left out.
void ReadFrames(const Binary& binary, Image& image);

}  // namespace typesight
