// Continues a call in the function whose symbol r11 points to, with the arguments that it had.
// The dynamic loader binds lazily in the same way, but it can neither compile a file nor throw.
.section .note.GNU-stack,"",@progbits

// Six registers, rax, a gap, eight vectors, and 8 bytes that align the stack.
#define FRAME 200

.text
.globl wavecheck_late_call
.type wavecheck_late_call,@function
wavecheck_late_call:
  .cfi_startproc
  subq $FRAME, %rsp
  .cfi_adjust_cfa_offset FRAME
  .set place, 0
  .irp name, rdi, rsi, rdx, rcx, r8, r9, rax
    movq %\name, place(%rsp)
    .set place, place + 8
  .endr
  .irp number, 0, 1, 2, 3, 4, 5, 6, 7
    movaps %xmm\number, 64 + 16 * \number(%rsp)
  .endr

  movq %r11, %rdi
  call wavecheck_source_find@PLT
  movq %rax, %r11

  .set place, 0
  .irp name, rdi, rsi, rdx, rcx, r8, r9, rax
    movq place(%rsp), %\name
    .set place, place + 8
  .endr
  .irp number, 0, 1, 2, 3, 4, 5, 6, 7
    movaps 64 + 16 * \number(%rsp), %xmm\number
  .endr
  addq $FRAME, %rsp
  .cfi_adjust_cfa_offset -FRAME
  jmp *%r11
  .cfi_endproc
