"""The physical layer of a lab's fabric, which hardware_registers.c serves as NVIDIA's registers."""
