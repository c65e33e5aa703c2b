AC_INIT([parts], [1])
AM_INIT_AUTOMAKE([foreign])
AC_PROG_CC
AC_PROG_CXX
AC_PROG_FC
AC_FC_LIBRARY_LDFLAGS
AC_OPENMP
LT_INIT
AC_CHECK_HEADER([diomp.h], [], [AC_MSG_ERROR([no diomp.h])])
AC_CHECK_FUNC([ompx_barrier], [], [AC_MSG_ERROR([no ompx_barrier])])
AC_CHECK_FUNC([ompx_absent], [AC_MSG_ERROR([found what is not there])])
AC_CHECK_SIZEOF([long])
AC_CONFIG_FILES([Makefile])
AC_OUTPUT
