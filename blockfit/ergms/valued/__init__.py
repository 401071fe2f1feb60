"""ERGMs of counts (Krivitsky 2012). A tie is then a row of source, target and count."""
