CPPFLAGS = -MMD
parts: main.o libsum.a libdoubled.so
	$(CC) main.o -L. -lsum -ldoubled -Wl,-rpath,'$$ORIGIN' -o $@
libsum.a: sum.o
	$(AR) rcs $@ $^
libdoubled.so: doubled.cpp
	$(CXX) -shared -fPIC $< -o $@
-include *.d
