noinst_LTLIBRARIES = libsum.la
libsum_la_SOURCES = sum.c
lib_LTLIBRARIES = libdoubled.la
libdoubled_la_SOURCES = doubled.cpp
bin_PROGRAMS = parts
parts_SOURCES = main.c tripled.f90
parts_CFLAGS = -DFORTRAN
parts_LDADD = libsum.la libdoubled.la $(FCLIBS)
