/* Fits both the BBC micro:bit (Cortex-M0) and Arm's MPS2 AN385 (Cortex-M3). */
MEMORY {
  flash (rx) : ORIGIN = 0x00000000, LENGTH = 256K
  ram (rw)   : ORIGIN = 0x20000000, LENGTH = 16K
}

ENTRY(on_reset)

SECTIONS {
  .text : {
    LONG(ORIGIN(ram) + LENGTH(ram))  /* the first stack pointer */
    KEEP(*(.vectors))
    *(.text* .rodata*)
    . = ALIGN(4);
    constructors_begin = .;
    KEEP(*(.init_array*))
    constructors_end = .;
  } > flash

  .data : ALIGN(8) {
    data_begin = .;
    *(.data*)
    data_end = .;
  } > ram AT > flash
  data_image = LOADADDR(.data);

  .bss (NOLOAD) : {
    bss_begin = .;
    *(.bss* COMMON)
    bss_end = .;
  } > ram

  ASSERT(bss_end + 1K <= ORIGIN(ram) + LENGTH(ram), "no room for the handlers' stack")

  /DISCARD/ : { *(.ARM.exidx*) }
}
