channels:
  - conda-forge
dependencies:
  - python =3.12
  - anndata =0.13.4
  - h5py =3.16.0
  - matplotlib-base =3.11.2
  - numba =0.68.0
  - numpy =2.5.5
  - pandas =3.0.6
  - pydantic =2.14.1
  - scanpy =1.12.4
  - scikit-misc =0.5.2
  - scipy =1.18.1
  - threadpoolctl =3.8.0
  - tqdm >=4.67,<5
