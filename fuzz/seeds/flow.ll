; A comment
target triple = "x86_64-pc-linux-gnu"
%pair = type { i32, ptr }
$inline = comdat any
@table = internal global [2 x i32] [i32 1, i32 2], align 4
@"odd name" = private constant [3 x i8] c"a;\00"
@other = alias i32, ptr @table
declare i32 @sink(i32 noundef, ...) #0
define linkonce_odr <2 x float> @inline(<2 x float> %0) comdat {
  %2 = fadd fast <2 x float> %0, <float 1.0, float 2.0>
  ret <2 x float> %2
}
define dso_local i32 @walk(ptr byval(%pair) %p, i32 %n) #0 personality ptr @sink !dbg !1 {
entry:
  %slot = alloca %pair, align 8
  switch i32 %n, label %loop [
    i32 1, label %done
  ]
loop:                                             ; preds = %entry
  %i = phi i32 [ 0, %entry ], [ %next, %more ]
  %at = getelementptr inbounds %pair, ptr %p, i32 %i, i32 0
  %v = load i32, ptr %at, !range !2
  %next = invoke i32 (i32, ...) @sink(i32 %v) to label %more unwind label %pad
more:
  store i32 %next, ptr @table
  %w = call <2 x float> @inline(<2 x float> zeroinitializer)
    #dbg_value(i32 %v, !1, !DIExpression(), !1)
  %wide = zext i32 %v to i64
  %c = icmp slt i32 %next, %n
  br i1 %c, label %loop, label %done
pad:
  %e = landingpad { ptr, i32 }
          cleanup
  resume { ptr, i32 } %e
done:
  %r = phi i32 [ %n, %entry ], [ %v, %more ]
  ret i32 %r
}
attributes #0 = { nounwind "target-cpu"="x86-64" }
!llvm.module.flags = !{!0}
!0 = !{i32 2, !"Debug Info Version", i32 3}
!1 = distinct !DISubprogram(name: "walk")
!2 = !{i32 0, i32 9}
