C     Fixed form, with implicit types and labels.
      program fixed
      include 'sums.inc'
      twice(x) = 2 * x
      total = 0
c$acc data copy(/sums/)                                                 IGNORED
*$ACC PARALLEL LOOP
*$ACC+GANG COLLAPSE(2)
      do 10 j = 1, m
      do 10 i = 1,
     &  m
   10 a(i, j) = twice(real(i))
      do 20 k = 1, 3
      do 20 j = 1, m
!$acc kernels loop
	do 20 i = 1, m
	t = a(i, j)
	1 + 1
      if (i .eq. 1) go to 20
      a(i, j) = t
   20 continue
c$acc kernels
      D O 30 J = 1, M
      total = total + a(m, j)
   30 end do
c$acc endkernels
c$acc end data
      call report
      end

      subroutine report
      include 'sums.inc'
      print '(2f8.0)', total, sum(a)
      end
