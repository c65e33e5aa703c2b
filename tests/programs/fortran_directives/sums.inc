      parameter (m = 20)
      common /sums/ total, a(m, m)
